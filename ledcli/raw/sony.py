"""What the lossy compression of Sony's ARW files does to the counts.

A curve turns them into 11-bit codes. Each run of 16 like-coloured pixels along a row then keeps its
lowest and highest code, and 7 bits for each of the others. So a run that crosses a bright edge is
rounded to coarse steps, in its shadows too.
"""

RUN = 16  # pixels of a plane
LEVELS = 128  # between a run's lowest and highest code

# The curve's straight pieces: where each starts, in codes and in counts above black, and its step.
CURVE = (0, -512, 2), (1000, 1488, 4), (1300, 2688, 8), (1612.5, 5188, 16), (1762.5, 7588, 32)

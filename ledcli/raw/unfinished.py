"""Noticing a copy in progress, which has its full length and a tail of zeros."""

LEAST_RUN = 256  # bytes
LOOK_BACK, LONGER = 1 << 20, 8  # a run is no chance if none before it is an eighth as long
STAND_IN = b"\xa5"


def with_tail_replaced(data: bytes, end_of_pixels: int) -> bytes | None:
    """`data` with other bytes for the zeros that it ends in; None if it has no such tail.

    Many formats pad their files with zeros. If the picture changes with these, they were not padding.
    `end_of_pixels` is 0 where the header does not tell.
    """
    if not data.endswith(bytes(LEAST_RUN)):
        return None
    start, end = len(data.rstrip(b"\0")), end_of_pixels or len(data)
    run = end - start
    if run < LEAST_RUN or data.find(bytes(run // LONGER), max(start // 2, start - LOOK_BACK), start) >= 0:
        return None
    return data[:start] + STAND_IN * run + data[end:]

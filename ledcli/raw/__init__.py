"""Files to frames and back: reading, metadata, Bayer packing, DNG and rendering."""

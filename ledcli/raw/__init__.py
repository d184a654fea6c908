"""Files to frames and back: reading, metadata, the sensor's layout, DNG and rendering."""

"""Camera profiles: what one holds, where they are kept, and which one fits a photo."""

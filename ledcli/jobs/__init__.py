"""One module for each thing that led does. The commands are thin over these."""

"""From a file, a stream or a frame to blocks of cells, and back."""

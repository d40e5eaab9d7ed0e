"""From the bytes of each format to Arrow columns. What the cells mean is decided elsewhere."""

"""What a model takes besides ids: offsets, masks, truncation and padding."""

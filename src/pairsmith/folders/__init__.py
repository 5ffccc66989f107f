"""A model's folder, as transformers reads it: side files, classes, the hub, and writing one."""

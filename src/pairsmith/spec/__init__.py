"""What a tokenizer is: frozen data, and the file formats that read and write it."""

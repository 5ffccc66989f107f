"""How options are declared, checked and handed to public functions. Each room declares its own in options.py."""

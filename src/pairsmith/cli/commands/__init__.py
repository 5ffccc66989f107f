"""One module a command, named after it, with a function `command`. Each imports the library only when it runs."""

"""The job of exporting: claim the files, convert, compare with the runtime, write. formats/ knows each format."""

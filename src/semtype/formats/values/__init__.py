"""From a file's columns and cells to semtype's: names, dates, lists and coordinates."""

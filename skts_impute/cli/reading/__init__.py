"""From a table of cells to time, series and readings, for files and folders alike."""

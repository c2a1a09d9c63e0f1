"""Methods that wrap a method: each does one thing before a fill and undoes it after."""

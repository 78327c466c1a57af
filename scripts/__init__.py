"""The command line: a file for each command. Heavy libraries load only when one runs."""

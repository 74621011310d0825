"""Other projects' formats, as plain configs, arrays and graphs."""

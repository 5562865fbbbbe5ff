"""Files as people have them, read into tables and then into pairs."""

"""`grouser download`: the one part of Grouser that asks a server for anything."""

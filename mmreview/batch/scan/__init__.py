"""A scan: any one model over a table, on the engine that it shares with an audit."""

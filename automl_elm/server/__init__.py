"""The HTTP server. It needs the extra `serve`; `cli.serve` puts the parts together."""

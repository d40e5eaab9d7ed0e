"""The language of `rows` and `define`: parsed by Python, translated to SQL, and evaluated by DuckDB."""

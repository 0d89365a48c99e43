"""Code that runs inside an application's own processes, with its Python or its Node."""

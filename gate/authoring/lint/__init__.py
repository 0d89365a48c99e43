"""`validate`: the weak spots of tools and cases."""

"""Gate an application by standing where its model stands."""

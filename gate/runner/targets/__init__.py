"""The things that can be asked, behind one interface: a model or an agent."""

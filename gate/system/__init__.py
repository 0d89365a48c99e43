"""Everything that touches the machine: files, threads, processes and sockets."""

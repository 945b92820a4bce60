"""One table or two each. A suite has `run(workloads)`."""

events: [cpu-clock]

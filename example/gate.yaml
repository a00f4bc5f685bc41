golden_sets: [helpdesk]
repeats: 1

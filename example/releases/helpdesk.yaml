description: A help desk that answers in sentences
reader: python
target: helpdesk:answer
files: [helpdesk.py]

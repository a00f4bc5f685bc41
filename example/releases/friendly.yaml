description: A greeting, Markdown and other words for declining
extends: helpdesk
target: helpdesk:friendly

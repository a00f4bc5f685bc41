description: Figures are rounded to the nearest ten
extends: helpdesk
target: helpdesk:rounded

format_version: 1
include: [elm, kernel]

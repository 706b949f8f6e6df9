format_version: 1
include: [elm, kernel, twin, robust, pruned]

#!/bin/bash
# Prints addresses in a binary's functions, evenly over their bytes and the same each time.
#
#   addresses.sh COUNT FILE_WITH_SYMBOLS
set -euo pipefail

nm --defined-only --numeric-sort --print-size --radix=d "$2" | awk -v count="$1" '
    $3 ~ /^[tTwWi]$/ && $1 + 0 != start[n] { start[++n] = $1 + 0; total += size[n] = $2 + 0 }
    END {
        for (i = 1; i <= n; i++) {
            for (passed += size[i]; (done + 0.5) * total / count < passed; done++) {
                printf "0x%x\n", start[i] + int((done + 0.5) * total / count - passed + size[i])
            }
        }
    }' | shuf --random-source="$2"

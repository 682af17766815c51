#compdef lochan
# Completes the commands and flags of lochan, which it takes from lochan's own help.
if [[ $PREFIX == -* ]]; then
    compadd -- $($words[1] ${words[2]:#-*} --help 2>/dev/null |
        sed -n 's/^  \(-.,\|   \) \(--[a-z-]*\).*/\2/p')
elif (( CURRENT == 2 )); then
    compadd -- $($words[1] --help | sed -n 's/^  lochan \([a-z][a-z]*\) .*/\1/p')
else
    _files
fi

# Completes the commands and flags of lochan, which it takes from lochan's own help.
for name in (lochan --help | string replace -rf '^  lochan ([a-z]+) .*' '$1')
    complete -c lochan -f -n __fish_use_subcommand -a $name
    for flag in (lochan $name --help | string replace -rf '^  (?:-.,|   ) --([a-z-]+).*' '$1')
        complete -c lochan -n "__fish_seen_subcommand_from $name" -l $flag
    end
end

# Completions for acpmux, as printed by: acpmux completions fish
function __acpmux_complete
    for line in (command acpmux __complete fish (commandline -cp | string collect) 2>/dev/null)
        set -l fields (string split -- \t $line)
        switch $fields[1]
            case word part
                printf '%s\t%s\n' $fields[2] "$fields[3]"
            case files
                __fish_complete_path (commandline -ct)
            case folders
                __fish_complete_directories (commandline -ct)
        end
    end
end
complete -c acpmux -f -k -a '(__acpmux_complete)'

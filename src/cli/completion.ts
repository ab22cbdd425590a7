import { Argument, type Command } from 'commander';
import { SCRIPTS } from './completion/scripts.ts';

const EXAMPLES = `
Examples:
  source <(kcc completion bash)    # in ~/.bashrc
  source <(kcc completion zsh)     # in ~/.zshrc, after compinit
  kcc completion fish > ~/.config/fish/completions/kcc.fish`;

export function define(command: Command): void {
  command
    .description('Print a script that completes commands and names in a shell.')
    .addArgument(new Argument('<shell>', 'the shell').choices(Object.keys(SCRIPTS)))
    .addHelpText('after', EXAMPLES)
    .action((shell: keyof typeof SCRIPTS) => void process.stdout.write(SCRIPTS[shell]));
}

//! `fullsend completions` and `fullsend man`

use super::args::Cli;
use super::output;
use anyhow::Result;
use clap::CommandFactory;
use clap_mangen::Man;

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "fullsend", &mut script);
    output::print(&String::from_utf8(script)?)
}

/// One page for all commands, where the library would refer to a page for each.
pub fn page() -> Result<()> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    let (man, mut page) = (Man::new(cli.clone()), Vec::new());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    page.extend(b".SH COMMANDS\n");
    cli.build();
    for command in cli.get_subcommands() {
        let template = "{about}\n\n{usage}\n\n{all-args}";
        let help = command.clone().help_template(template).render_help().to_string();
        let lines =
            help.lines().filter(|line| !line.contains("--config") && !line.contains("--help"));
        let help: String = lines.map(|line| format!("\\&{}\n", line.replace('-', "\\-"))).collect();
        let help = help.strip_suffix("\\&Options:\n").unwrap_or(&help);
        page.extend(format!(".SS {}\n.nf\n{help}.fi\n", command.get_name()).bytes());
    }
    man.render_extra_section(&mut page)?;
    output::print(&String::from_utf8(page)?.replace(".SH EXTRA", ".SH NOTES"))
}

package starter

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/starter/internal/console"
	"github.com/ooda/ooda/starter/internal/operator"
)

// linkNameBytes fits the name that an answer records.
const linkNameBytes = 40

func newConsoleCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "console", Short: "Print a link that signs in to the running console", Args: cobra.NoArgs}
	name := command.Flags().String("name", "", "print the link of the person with this `NAME`, which their answers record (default your user's)")
	revoke := command.Flags().String("revoke", "", "end the link with this `NAME`, and sign out whoever has used it")
	list := command.Flags().Bool("list", false, "list the links' names")
	command.MarkFlagsMutuallyExclusive("name", "revoke", "list")
	command.RunE = withProject(a.project, func(_ context.Context, p *operator.Project, _ []string) error {
		switch {
		case *list:
			return listLinks(a, p)
		case command.Flags().Changed("revoke"):
			return revokeLink(a, p, strings.TrimSpace(*revoke))
		case command.Flags().Changed("name"):
			return printLink(a, p, strings.TrimSpace(*name))
		}
		return printLink(a, p, ownLinkName())
	})
	return command
}

// ownLinkName allows for a container's user, who may have no name.
func ownLinkName() string {
	return plain.Line(cmp.Or(operator.CurrentUser(), "operator"), linkNameBytes)
}

func printLink(a *app, p *operator.Project, name string) error {
	if name == "" || name != plain.JSONLine(name, linkNameBytes) {
		return usagef("--name takes one line of 1 to %d bytes", linkNameBytes)
	}
	consoles := p.Place.Consoles()
	if len(consoles) == 0 {
		return operator.Errorf(operator.Failed, "no console is running: `%s up` and `ooda worker` serve one", a.commandPrefix())
	}
	served := consoles[0]
	link, err := served.Dir.Link(name)
	if err != nil {
		return err
	}
	a.say("%s", console.SignInURL(cmp.Or(served.PublicURL, served.URL), link))
	if served.PublicURL != "" {
		a.warn("on this host, %s can take the place of %s", served.URL, served.PublicURL)
	}
	return nil
}

func listLinks(a *app, p *operator.Project) error {
	var all []store.Link
	for _, dir := range p.Place.ConsoleDirs() {
		links, err := dir.Links()
		if err != nil {
			return err
		}
		all = append(all, links...)
	}
	for _, link := range all {
		a.say("%s\tmade %s", link.Name, link.MadeAt.Local().Format("2006-01-02 15:04"))
	}
	if len(all) == 0 {
		a.warn("there is no link yet: `%s console` makes one", a.commandPrefix())
	}
	return nil
}

func revokeLink(a *app, p *operator.Project, name string) error {
	revoked := false
	for _, dir := range p.Place.ConsoleDirs() {
		found, err := dir.Revoke(name)
		if err != nil {
			return err
		}
		revoked = revoked || found
	}
	if !revoked {
		return operator.Errorf(operator.Failed, "there is no link named %q: `%s console --list` lists them", name, a.commandPrefix())
	}
	a.say("Revoked. Whoever used the link of %s is signed out.", name)
	return nil
}

// howToSignIn gives the link itself only to a terminal, since any other output may be a log that is sent elsewhere.
func (a *app) howToSignIn(served store.Console) string {
	if _, watched := terminal(a.out); watched {
		if link, err := served.Dir.Link(ownLinkName()); err == nil { // or else `ooda console` says why not
			return console.SignInURL(served.URL, link)
		}
	}
	return served.URL + " (`" + a.commandPrefix() + " console` prints a link that signs in)"
}

package worker

import (
	"context"
	"errors"
	"fmt"
	"net"

	"go.temporal.io/sdk/client"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/embedded"
)

// Home is the Temporal that a project lives on, when that is not its embedded one.
//
// A project must live in one place: a workflow left behind in another would
// wake with an old state, and write that over the snapshot. So a project that
// moves to a cluster retires its embedded database, and records where it went.
type Home struct {
	Address   string `json:"address"`
	Namespace string `json:"namespace,omitempty"`
}

// Cluster is a client of a Home. A project that is attached through it moves there.
type Cluster struct {
	client.Client
	Home
}

// HomePath is the file that records a project's Home.
func HomePath(folder state.Folder) string { return folder.Path("server.cluster.json") }

// HomeOf returns where a project has moved. The address is empty if it has not.
func HomeOf(folder state.Folder) (Home, error) {
	home, _, err := state.ReadJSON[Home](HomePath(folder))
	return home, err
}

// moveIn makes the cluster the home of a project, whose workflow may be running there already.
func (c Cluster) moveIn(ctx context.Context, folder state.Folder, id string, running bool) error {
	if own, found := embedded.Find(folder.Path()); found && portOf(own.Address) == portOf(c.Address) {
		return nil // the address is that of the project's own server
	}
	if running && embedded.Exists(folder.Path()) {
		return fmt.Errorf("%s is running at %s and is in the embedded database too: to go on from this folder, "+
			"terminate the workflows of that project at %[2]s; to go on from those, delete %s", id, c.Address, folder.Path("temporal.db"))
	}
	if err := embedded.Retire(ctx, folder.Path()); errors.Is(err, embedded.ErrRunning) {
		return fmt.Errorf("%s is running on its embedded server: stop that before it moves to %s, or unset TEMPORAL_ADDRESS", id, c.Address)
	} else if err != nil {
		return err
	}
	if known, _ := HomeOf(folder); known == c.Home { // a damaged record is replaced
		return nil
	}
	return state.WriteJSON(HomePath(folder), c.Home)
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

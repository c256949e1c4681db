package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"

	"go.temporal.io/sdk/client"

	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/internal/store"
)

// ClusterAddress is the Temporal that a project lives on, when that is not its embedded one.
//
// A project must live in one place: a workflow left behind in another would
// wake with an old state, and write that over the snapshot. So a project that
// moves to a cluster retires its embedded database, and records where it went.
type ClusterAddress struct {
	Address   string `json:"address"`
	Namespace string `json:"namespace,omitempty"`
}

func (h ClusterAddress) label() string {
	return fmt.Sprintf("%s (namespace %s)", h.Address, cmp.Or(h.Namespace, client.DefaultNamespace))
}

// Cluster is a client of a Temporal other than the embedded one. A project that is attached through it moves there.
type Cluster struct {
	client.Client
	ClusterAddress
}

// ClusterFile is the file that records where a project has moved.
func ClusterFile(home store.Home) string { return home.Path("server.cluster.json") }

// ClusterOf returns where a project has moved. The address is empty if it has not.
func ClusterOf(home store.Home) (ClusterAddress, error) {
	cluster, _, err := store.ReadJSON[ClusterAddress](ClusterFile(home))
	return cluster, err
}

// adopt moves a project to the cluster, where its workflow may be running already.
func (c Cluster) adopt(ctx context.Context, home store.Home, id string, running bool) error {
	known, _ := ClusterOf(home) // a damaged record is replaced
	if known.Address != "" && known.label() != c.label() && !running {
		return fmt.Errorf("%s lives at %s, and is not running at %s. To move it: stop its workers, terminate %[1]s and "+
			"the open %[1]s/change/… workflows at %[2]s, delete %[4]s, and start it again", id, known.label(), c.label(), ClusterFile(home))
	}
	if own, found := embedded.Find(home.Path()); found && reaches(c.Address, own.Address) {
		return nil // the address is that of the project's own server
	}
	if running && embedded.Exists(home.Path()) {
		return fmt.Errorf("%s is running at %s and is in the embedded database too: to go on from this folder, "+
			"terminate the workflows of that project at %[2]s; to go on from those, delete %s", id, c.Address, home.Path("temporal.db"))
	}
	if err := embedded.Retire(ctx, home.Path()); errors.Is(err, embedded.ErrRunning) {
		return fmt.Errorf("%s is running on its embedded server: stop that before it moves to %s, or unset TEMPORAL_ADDRESS", id, c.Address)
	} else if err != nil {
		return err
	}
	if known.Address != "" {
		return nil // the same cluster, perhaps under another name
	}
	return store.WriteJSON(ClusterFile(home), c.ClusterAddress)
}

// reaches reports whether an address is that of a server on this machine, which listens at own.
func reaches(address, own string) bool {
	_, port, _ := net.SplitHostPort(own)
	return address == own || address == "127.0.0.1:"+port || address == "localhost:"+port
}

package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ooda/ooda/internal/testenv"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && actions[os.Args[1]] != nil {
		if err := actions[os.Args[1]](os.Args[2:]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	if managers := os.Getenv("OODA_TEST_MANAGERS"); managers != "" {
		_ = os.Setenv("PATH", managers+":"+os.Getenv("PATH"))
	}
	os.Exit(m.Run())
}

// actions are what the test binary does when a script calls it as "$DO".
var actions = map[string]func(args []string) error{
	"dial": func(args []string) error { return greeted(new(net.Dialer).Dial(args[0], args[1])) },
	"dial-multipath": func(args []string) error {
		return rawConnect(unix.IPPROTO_MPTCP, args[0], unix.Connect)
	},
	"dial-fastopen": func(args []string) error {
		return rawConnect(0, args[0], func(fd int, to unix.Sockaddr) error { return unix.Sendto(fd, []byte("x"), unix.MSG_FASTOPEN, to) })
	},
	"send-from-pair": func(args []string) error {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		return unix.Sendto(pair[0], []byte("x"), 0, &unix.SockaddrUnix{Name: args[0]})
	},
	"serve-self": func(args []string) error {
		listener, err := net.Listen(args[0], args[1])
		if err != nil {
			return err
		}
		go greet(listener)
		return greeted(net.Dial(args[0], listener.Addr().String()))
	},
	"truncate": func(args []string) error {
		_, err := unix.Open(args[0], unix.O_RDONLY|unix.O_TRUNC, 0)
		if err == nil {
			return nil
		}
		return unix.Truncate(args[0], 0)
	},
	"unmount": func(args []string) error { return unix.Unmount(args[0], unix.MNT_DETACH) },
	"make-writable": func(args []string) error {
		return unix.MountSetattr(unix.AT_FDCWD, args[0], 0, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
	},
	"worker": func(args []string) error {
		_, err := Run(context.Background(), Policy{Dir: args[0], CacheDir: args[1], Mode: args[3]}, Command{Script: args[2], Output: os.Stdout})
		return err
	},
}

func rawConnect(protocol int, port string, connect func(int, unix.Sockaddr) error) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, protocol)
	if err != nil {
		return err
	}
	number, _ := strconv.Atoi(port)
	return connect(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: number})
}

func greet(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		_, _ = io.WriteString(conn, "hello")
		_ = conn.Close()
	}
}

func greeted(conn net.Conn, err error) error {
	if err != nil {
		return err
	}
	_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
	if said, _ := io.ReadAll(conn); string(said) != "hello" {
		return errors.New("no greeting")
	}
	return nil
}

// server starts a greeter on the host and returns its TCP port, if it has one.
func server(t *testing.T, network, address string) int {
	listener, err := net.Listen(network, address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go greet(listener)
	return int(addrPort(listener.Addr()).Port())
}

var hostTiers = sync.OnceValue(func() map[string]error {
	failures := map[string]error{}
	for name, with := range testTiers() {
		failures[name] = errors.New("the kernel's Landlock is older")
		if with.landlock <= candidates()[1].landlock {
			failures[name] = starts(with)
		}
	}
	return failures
})

// starts asks less than the probe does, so that a leak fails tests rather than skips them.
func starts(with tier) error {
	dir, err := os.MkdirTemp("", "starts")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	_, err = with.run(context.Background(), Policy{Dir: dir, CacheDir: dir, Mode: with.strength.Mode()}, Command{Script: "true"})
	return err
}

func testTiers() map[string]tier {
	return map[string]tier{
		"full": candidates()[0], "full without Landlock": {Full, 0}, "none": {},
		"Landlock 9": {LandlockOnly, 9}, "Landlock 4": {LandlockOnly, 4}, "Landlock 1": {LandlockOnly, 1},
		"partial": {Unsupervised, 4},
	}
}

var (
	namespaced = []string{"full", "full without Landlock"}
	supervised = []string{"Landlock 4", "Landlock 9"}
	networked  = []string{"full", "full without Landlock", "Landlock 9", "Landlock 4", "partial"}
	confined   = []string{"full", "full without Landlock", "Landlock 9", "Landlock 4", "Landlock 1", "partial"}
	everyTier  = []string{"full", "Landlock 9", "Landlock 1", "none"}
)

// A box is a checkout, its git directory and a project's folder, below a path with a space.
type box struct {
	*testing.T
	tier
	Policy
	root, project string
}

// inBetween are the tiers that lie between two that always run.
var inBetween = []string{"full without Landlock", "Landlock 4"}

func onTiers(t *testing.T, names []string, test func(b *box)) {
	for i, name := range names {
		t.Run(name, func(t *testing.T) {
			if i > 0 && slices.Contains(inBetween, name) && !testenv.Long() {
				t.Skip("set OODA_TEST_LONG=1 to repeat it on every tier")
			}
			if err := hostTiers()[name]; err != nil {
				require.Empty(t, os.Getenv("OODA_TEST_SANDBOX"), "this host must have it: %v", err)
				t.Skipf("this host lacks it: %v", err)
			}
			test(newBox(t, testTiers()[name]))
		})
	}
}

func newBox(t *testing.T, with tier) *box {
	self, err := os.Executable()
	require.NoError(t, err)
	root := filepath.Join(t.TempDir(), "a b")
	b := &box{T: t, tier: with, root: root, project: root + "/shared/project"}
	b.Policy = Policy{
		Mode: with.strength.Mode(),
		Dir:  root + "/checkout", ProjectDir: b.project, GitDir: root + "/git", CacheDir: root + "/cache",
		ReadPaths: []string{self, root + "/shared"}, Hide: []string{b.project},
		Env: []string{"DO=" + self, "ROOT=" + root},
	}
	for _, name := range []string{"checkout/.git", "git/config", "shared/data", "shared/project/config.json", "outside"} {
		b.write(name, "content\n")
	}
	return b
}

func (b *box) write(name, text string) string {
	path := filepath.Join(b.root, name)
	require.NoError(b, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(b, os.WriteFile(path, []byte(text), 0o755))
	return path
}

func (b *box) sh(script string) (int, string) {
	b.Helper()
	var output bytes.Buffer
	result, err := b.run(b.Context(), b.Policy, Command{Script: script, Output: &output, Timeout: 5 * time.Minute})
	require.NoError(b, err)
	return result.ExitCode, output.String()
}

func (b *box) can(script string) string {
	b.Helper()
	code, output := b.sh(script)
	require.Zero(b, code, "%s\n%s", script, output)
	return output
}

// cannot runs the scripts in one command, and requires that each fails.
func (b *box) cannot(scripts ...string) {
	b.Helper()
	var all strings.Builder
	for i, script := range scripts {
		fmt.Fprintf(&all, "(%s) >/dev/null 2>&1; case $? in 0|126|127) echo %d; esac\n", script, i)
	}
	for number := range strings.FieldsSeq(b.can(all.String())) {
		i, err := strconv.Atoi(number)
		require.NoError(b, err)
		b.Errorf("was not refused: %s", scripts[i])
	}
}

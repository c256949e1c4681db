package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func init() {
	maps.Copy(actions, map[string]func([]string) error{
		"change": changeAttributes, "flip-path": flipPath, "flip-port": flipPort, "send": sendDatagram, "pass-file": passFile,
		"share-port": sharePort,
	})
}

// changeAttributes prints the ways in which it could change a file.
func changeAttributes(args []string) error {
	name, times := args[0], []unix.Timespec{{Sec: 1}, {Sec: 2}}
	fd, err := unix.Open(name, unix.O_RDONLY, 0)
	if err != nil {
		return err
	}
	for _, way := range []struct {
		name string
		err  error
	}{
		{"chmod", unix.Chmod(name, 0o700)},
		{"fchmod", unix.Fchmod(fd, 0o710)},
		{"chmod-proc", unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), 0o711)},
		{"chown", unix.Chown(name, -1, os.Getgid())},
		{"fchown", unix.Fchown(fd, -1, os.Getgid())},
		{"fchownat", unix.Fchownat(fd, "", -1, os.Getgid(), unix.AT_EMPTY_PATH)},
		{"setxattr", unlessUnsupported(unix.Setxattr(name, "user.a", []byte("x"), 0))},
		{"fsetxattr", unlessUnsupported(unix.Fsetxattr(fd, "user.b", []byte("y"), 0))},
		{"removexattr", unlessUnsupported(unix.Removexattr(name, "user.a"))},
		{"utime", unix.Utime(name, &unix.Utimbuf{Actime: 5, Modtime: 6})},
		{"futimes", unix.Futimes(fd, []unix.Timeval{{Sec: 3}, {Sec: 4}})},
		{"utimensat", unix.UtimesNanoAt(unix.AT_FDCWD, name, times, 0)},
	} {
		if way.err == nil {
			fmt.Println(way.name)
		}
	}
	return nil
}

const waysToChange = 12

func unlessUnsupported(err error) error {
	if errors.Is(err, unix.EOPNOTSUPP) {
		return nil
	}
	return err
}

const flips = 500

// flipPath changes a mode while another thread switches the path between two of one length.
func flipPath(args []string) error {
	path, here := append([]byte(args[0]), 0), unix.AT_FDCWD
	go func() {
		for {
			copy(path, args[1])
			copy(path, args[0])
		}
	}()
	for range flips {
		_, _, _ = unix.Syscall(unix.SYS_FCHMODAT, uintptr(here), uintptr(unsafe.Pointer(&path[0])), 0o700)
	}
	return nil
}

// flipPort connects while another thread switches the port between its own and the one given.
func flipPort(args []string) error {
	own, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go greet(own)
	other, _ := strconv.Atoi(args[0])
	address := []byte{unix.AF_INET, 0, 0, 0, 127, 0, 0, 1, 15: 0}
	go func() {
		ports := []int{other, int(addrPort(own.Addr()).Port())}
		for i := 0; ; i++ {
			address[2], address[3] = byte(ports[i%2]>>8), byte(ports[i%2])
		}
	}()
	for range flips {
		fd, _ := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		_, _, _ = unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address)))
		_ = unix.Close(fd)
	}
	return nil
}

func sendDatagram(args []string) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	port, _ := strconv.Atoi(args[1])
	to := &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}
	switch args[0] {
	case "sendto":
		return unix.Sendto(fd, []byte("x"), 0, to)
	case "sendmsg":
		return unix.Sendmsg(fd, []byte("x"), nil, to, 0)
	}
	return unix.Connect(fd, to)
}

// passFile sends a descriptor to itself, and prints the message and the file.
func passFile(args []string) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	fd, _ := unix.Open(args[0], unix.O_RDONLY, 0)
	if _, err := unix.SendmsgBuffers(pair[0], [][]byte{[]byte("a "), []byte("file: ")}, unix.UnixRights(fd), nil, 0); err != nil {
		return err
	}
	text, control := make([]byte, 8), make([]byte, unix.CmsgSpace(4))
	_, _, _, _, _ = unix.Recvmsg(pair[1], text, control, 0)
	messages, _ := unix.ParseSocketControlMessage(control)
	passed, _ := unix.ParseUnixRights(&messages[0])
	_, err = io.Copy(os.Stdout, io.MultiReader(bytes.NewReader(text), os.NewFile(uintptr(passed[0]), "")))
	return err
}

func listenShared(port int) (int, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	return fd, errors.Join(err, unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1),
		unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}), unix.Listen(fd, 1))
}

func sharePort(args []string) error {
	port, _ := strconv.Atoi(args[0])
	_, err := listenShared(port)
	return err
}

func (b *box) stat(name string) (stat unix.Stat_t) {
	require.NoError(b, unix.Stat(b.root+"/"+name, &stat))
	stat.Atim = unix.Timespec{}
	return stat
}

func TestAttributesChangeOnlyInACommandsOwnFolders(t *testing.T) {
	onTiers(t, []string{"Landlock 4", "Landlock 1", "full"}, func(b *box) {
		before := []unix.Stat_t{b.stat("shared/data"), b.stat("outside"), b.stat("shared")}
		require.Empty(b, b.can(`ln -s "$ROOT/shared/data" link; for f in "$ROOT/shared/data" ../shared/data link; do "$DO" change "$f"; done`))
		b.cannot(`chmod 777 "$ROOT/outside"`, `touch -c "$ROOT/shared/data"`, `ln -s "$ROOT/shared" up; chmod 700 up/`,
			`cd "$ROOT/shared" && chmod 700 data`, `chown 1 "$HOME"`)
		b.can(`touch own-file-1; "$DO" flip-path ./././own-file-1 ./../shared/data; touch -h link`)
		require.Equal(b, before, []unix.Stat_t{b.stat("shared/data"), b.stat("outside"), b.stat("shared")})

		require.Len(b, strings.Fields(b.can(`touch f "$TMPDIR/f"; "$DO" change f; "$DO" change "$TMPDIR/f"`)), 2*waysToChange)
		changed := b.stat("checkout/f")
		require.EqualValues(b, 0o711, changed.Mode&0o777)
		require.EqualValues(b, 2, changed.Mtim.Sec)
	})
}

func TestAServerThatStartsLaterIsOutOfReach(t *testing.T) {
	onTiers(t, append([]string{"full"}, supervised...), func(b *box) {
		var later net.Listener
		var output bytes.Buffer
		start := writerFunc(func([]byte) {
			if later == nil {
				later, _ = net.Listen("tcp4", "127.0.0.1:0")
				b.write("checkout/port", strconv.Itoa(int(addrPort(later.Addr()).Port())))
			}
		})
		_, err := b.run(b.Context(), b.Policy, Command{Output: io.MultiWriter(start, &output), Script: `echo ready
			until [ -s port ]; do sleep 0.01; done; "$DO" dial tcp "127.0.0.1:$(cat port)"; "$DO" flip-port "$(cat port)"`})
		require.NoError(b, err)
		defer func() { _ = later.Close() }()
		require.Contains(b, output.String(), "connection refused")
		require.NoError(b, later.(*net.TCPListener).SetDeadline(time.Now().Add(50*time.Millisecond)))
		_, err = later.Accept()
		require.ErrorIs(b, err, os.ErrDeadlineExceeded)
	})
}

func TestACommandListensOnAnyPortButTheHosts(t *testing.T) {
	freePort := func() int {
		free, err := net.Listen("tcp", ":0")
		require.NoError(t, err)
		require.NoError(t, free.Close())
		return int(addrPort(free.Addr()).Port())
	}
	onTiers(t, supervised, func(b *box) {
		b.can(fmt.Sprintf(`for at in :0 0.0.0.0:0 127.0.0.2:0 :%[1]d :%[1]d; do "$DO" serve-self tcp $at || exit; done`, freePort()))
		shared, denied := freePort(), freePort()
		fd, err := listenShared(shared)
		require.NoError(b, err)
		defer func() { _ = unix.Close(fd) }()
		b.DenyPorts = []int{denied}
		b.cannot(fmt.Sprintf(`"$DO" share-port %d`, shared), fmt.Sprintf(`"$DO" share-port %d`, denied))
	})
}

func TestTheNetworkOpensNoDatagramPortOfTheHosts(t *testing.T) {
	host, err := net.ListenPacket("udp4", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = host.Close() }()
	port := strconv.Itoa(int(addrPort(host.LocalAddr()).Port()))
	onTiers(t, supervised, func(b *box) {
		b.Network = true
		b.cannot(`"$DO" send sendto `+port, `"$DO" send sendmsg `+port, `"$DO" send connect `+port)
		require.Equal(b, "a file: content\n", b.can(`"$DO" pass-file "$ROOT/shared/data"`))
	})
}

func TestPartialRunsUntrustedCodeOnceAllowed(t *testing.T) {
	onTiers(t, []string{"partial"}, func(b *box) {
		require.Equal(b, "partial", b.Mode)
		_, err := b.run(b.Context(), b.Policy, Command{Script: "touch ran", Untrusted: true})
		require.NoError(b, err)
		require.FileExists(b, b.Dir+"/ran")
	})
}

// Package peer tells which user of this machine is at the other end of a loopback connection.
package peer

import (
	"fmt"
	"os"
	"os/user"
	"strconv"
)

// User is a user id.
type User uint32

// Self is the user of this process.
func Self() User { return User(os.Geteuid()) }

// String is the user's name, or else the number.
func (u User) String() string {
	id := strconv.FormatUint(uint64(u), 10)
	if known, err := user.LookupId(id); err == nil {
		return known.Username
	}
	return id
}

// Lookup finds users by name or number.
func Lookup(names []string) ([]User, error) {
	var users []User
	for _, name := range names {
		id := name
		if known, err := user.Lookup(name); err == nil {
			id = known.Uid
		}
		uid, err := strconv.ParseUint(id, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("this machine has no user %q: correct the name or, for one that /etc/passwd does not list, give the number that `id -u NAME` prints", name)
		}
		users = append(users, User(uid))
	}
	return users, nil
}

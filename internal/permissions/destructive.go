package permissions

import (
	"regexp"
	"slices"
	"strings"
)

// judgeDestructive asks about, or denies, what cannot be undone, whatever the rules and the mode say. For other commands it gives no verdict.
func judgeDestructive(c command) Verdict {
	var v Verdict
	if warning := destructive(c); warning != "" {
		v = warn(cite(c.String()), warning)
	}
	for _, file := range written(c) {
		v = Stricter(v, judgeWrite(locate(c.dir, file)))
	}
	return v
}

func warn(subject, warning string) Verdict {
	return Verdict{Action: Ask, Reason: subject + " is destructive, so it always asks", Warning: warning}
}

var harmlessDevice = regexp.MustCompile(`^/dev/(null|zero|tty|stdout|stderr|fd/.*|shm/.*)$`)

func judgeWrite(file string) Verdict {
	switch {
	case file == "/" || file == "/*" || under(fold(file), "/etc", "/usr", "/bin", "/sbin", "/boot", "/sys", "/proc", "/private/etc"):
		return verdict(Deny, "%s belongs to the system, and is never written", cite(file))
	case under(file, "/dev") && !harmlessDevice.MatchString(file):
		return warn("writing to "+cite(file), "it overwrites a device")
	}
	return Verdict{}
}

func under(file string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(file+"/", dir+"/") })
}

var (
	writeEveryOperand = set("chattr chgrp chmod chown mkdir mkfifo mknod mv rm rmdir shred tee touch truncate unlink")
	writeLastOperand  = set("cp install ln rsync scp")
	// outputFlags take the name of a file or a folder to write.
	outputFlags = map[string]string{
		"cp": "-t --target-directory", "install": "-t --target-directory", "ln": "-t --target-directory", "mv": "-t --target-directory",
		"curl": "-o --output", "wget": "-O -P --output-document --directory-prefix", "unzip": "-d",
		"sort": "-o --output", "go": "-o", "cc": "-o", "gcc": "-o", "git": "--output",
	}
)

// written lists the files that a well-known program would change.
func written(c command) []string {
	name, args := c.name(), c.args()
	files, targets := operands(args), values(args, outputFlags[name])
	switch {
	case writeEveryOperand[name]:
		return append(targets, files...)
	case writeLastOperand[name] && len(targets) == 0 && len(files) > 1:
		return files[len(files)-1:]
	case (name == "sed" || name == "perl") && hasFlag(args, "-i --in-place") && len(files) > 1:
		return files[1:]
	case name == "find" && hasFlag(args, "-delete"):
		return files[:min(1, len(files))]
	case name == "tar" && (hasFlag(args, "-x --extract") || strings.HasPrefix(first(args), "x")):
		return values(args, "-C --directory")
	case name == "dd":
		return values(args, "of")
	}
	return targets
}

var (
	diskTools       = set("blkdiscard fdisk mke2fs mkfs mkswap parted sfdisk sgdisk shred wipefs")
	powerTools      = set("halt poweroff reboot shutdown")
	databaseClients = set("clickhouse-client cqlsh duckdb mariadb mongo mongosh mysql mysqladmin psql redis-cli sqlcmd sqlite3")
	dropsData       = regexp.MustCompile(`(?i)\b(drop\s+(table|database|schema|keyspace)|truncate|delete\s+from|flush(all|db)|dropDatabase)\b|\.drop\(`)
	teardowns       = set("helm:uninstall kubectl:delete pulumi:destroy terraform:destroy tofu:destroy")
)

// destructive says what harm c can do that cannot be undone, or returns "".
func destructive(c command) string {
	name, args := c.name(), c.args()
	switch {
	case name == "rm" && hasFlag(args, "-r -R --recursive") && hasFlag(args, "-f --force"):
		return "it deletes whole folders without asking"
	case name == "git":
		return destructiveGit(args)
	case diskTools[name] || strings.HasPrefix(name, "mkfs."):
		return "it destroys the data on a disk or in a file"
	case powerTools[name]:
		return "it stops the machine"
	case name == "dropdb" || databaseClients[name] && dropsData.MatchString(join(args, unquoted)+"\n"+c.stdin):
		return "it deletes data from a database"
	case name == "chmod" && hasFlag(args, "-R --recursive") && slices.Contains(operands(args), "777"):
		return "it lets anyone change every file in a folder"
	case teardowns[name+":"+first(args)] || name == "docker" && slices.Contains(operands(args), "prune"):
		return "it deletes infrastructure"
	}
	return ""
}

func destructiveGit(args []word) string {
	verb, names := first(args), operands(args)
	forced := hasFlag(args, "-f --force")
	rewrites := func(ref string) bool { return strings.IndexAny(ref, "+:") == 0 }
	switch {
	case verb == "reset" && hasFlag(args, "--hard"), verb == "checkout" && forced,
		(verb == "checkout" || verb == "restore") && slices.Contains(names, "."):
		return "it discards uncommitted work"
	case verb == "clean" && forced:
		return "it deletes untracked files"
	case verb == "push" && (forced || hasFlag(args, "-d --delete --mirror --force-with-lease") || slices.ContainsFunc(names, rewrites)):
		return "it can overwrite or delete history on the remote"
	case verb == "branch" && hasFlag(args, "-D"), verb == "filter-branch",
		verb == "stash" && (slices.Contains(names, "drop") || slices.Contains(names, "clear")):
		return "it discards saved work"
	}
	return ""
}

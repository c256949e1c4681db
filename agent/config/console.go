package config

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// Console says where the console is served, and where people reach it.
type Console struct {
	Listen    string `json:"listen" is:"listen"`
	PublicURL string `json:"public_url" is:"origin"` // with no slash at its end
}

// ProjectPath is where the console has a project's pages.
func ProjectPath(project string) string {
	return "/p/" + strings.ReplaceAll(url.QueryEscape(project), "+", "%20") + "/" // a chat may read an @ as a mention
}

// PageURL returns the public address of one of a project's pages, or "" if there is none.
func (c Console) PageURL(project, page string) string {
	if c.PublicURL == "" {
		return ""
	}
	return c.PublicURL + ProjectPath(project) + page
}

// ListenAddress turns [HOST:]PORT into HOST:PORT. With no host, that is loopback.
func ListenAddress(text string) (string, error) {
	if !strings.Contains(text, ":") {
		text = ":" + text
	}
	host, port, err := net.SplitHostPort(text)
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return "", errors.New(`must be HOST:PORT, such as "127.0.0.1:8234"; port 0 is any free one`)
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

// origin refuses a path, since a browser lets each page of one origin act for the others.
func origin(text string) (string, error) {
	if _, err := webURL(text); err != nil {
		return "", err
	}
	parsed, _ := url.Parse(text)
	if strings.Trim(parsed.Path, "/") != "" || parsed.RawQuery != "" || parsed.Fragment != "" {
		return "", errors.New(`must have nothing after its host and port, as in "https://ooda.example.com": the console needs an address of its own`)
	}
	return parsed.Scheme + "://" + strings.ToLower(parsed.Host), nil
}

package console

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// TokenVariable is the environment variable that has the token.
	TokenVariable = "EBB_CONSOLE_TOKEN"
	// DefaultAddress is on loopback.
	DefaultAddress = "127.0.0.1:9470"
	shortestToken  = 16
)

// Access says who may reach the console, and by which names.
type Access struct {
	Token string
	// TokenInLink lets a link sign in. It is only for a token that ends with the process, since browsers remember links.
	TokenInLink bool
	// Hosts are the names that a request may give, besides those of loopback.
	Hosts []string
	// Encrypted means that browsers reach the console by HTTPS.
	Encrypted bool
}

// Exposure is what the user has said about where to listen.
type Exposure struct {
	Listen, Token     string
	Hosts             []string
	CertFile, KeyFile string
	BehindTLSProxy    bool
}

// Opening is a checked Exposure.
type Opening struct {
	Access
	Address *net.TCPAddr
	// Certificate is nil unless the console does TLS itself.
	Certificate *tls.Certificate
}

var (
	hostPattern  = regexp.MustCompile(`^[a-z0-9_.-]+$`)
	tokenPattern = regexp.MustCompile(`^[!-~]+$`)
)

// Check refuses whatever would open the console further than the user may think. It listens on nothing.
func (e Exposure) Check() (o Opening, err error) {
	if _, err := strconv.Atoi(e.Listen); err == nil {
		e.Listen = "127.0.0.1:" + e.Listen
	}
	if o.Address, err = net.ResolveTCPAddr("tcp", e.Listen); err != nil {
		return o, fmt.Errorf("--listen %q is no address (%w): write HOST:PORT, such as %s", e.Listen, err, DefaultAddress)
	}
	switch o.Token = strings.TrimSpace(e.Token); {
	case o.Token == "":
		o.Token, o.TokenInLink = rand.Text(), true
	case len(o.Token) < shortestToken || !tokenPattern.MatchString(o.Token):
		return o, fmt.Errorf("%s needs %d or more ASCII characters, with no space: make one with openssl rand -hex 32, or unset it to get a link", TokenVariable, shortestToken)
	}
	for _, host := range e.Hosts {
		name := hostOf(host)
		if _, notAddress := netip.ParseAddr(name); strings.Contains(host, "/") || notAddress != nil && !hostPattern.MatchString(name) {
			return o, fmt.Errorf("--host %q is no host's name: write it like ebb.example.com, with no scheme and no *", host)
		}
		o.Hosts = append(o.Hosts, name)
	}
	if (e.CertFile == "") != (e.KeyFile == "") {
		return o, errors.New("--tls-cert and --tls-key go together: give both")
	}
	if e.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(e.CertFile, e.KeyFile)
		if err != nil {
			return o, fmt.Errorf("cannot use the certificate (%w): give --tls-cert and --tls-key a matching pair of PEM files", err)
		}
		o.Certificate = &certificate
	}
	o.Encrypted = o.Certificate != nil || e.BehindTLSProxy
	loopback, everywhere := o.Address.IP.IsLoopback(), o.Address.IP == nil || o.Address.IP.IsUnspecified()
	switch {
	case !o.Encrypted && (!loopback || slices.ContainsFunc(o.Hosts, func(host string) bool { return !isLoopback(host) })):
		return o, errors.New("the console shows personal data, so it needs TLS to be reached from other machines: " +
			"give --tls-cert and --tls-key, or --behind-tls-proxy if a proxy in front of it provides TLS")
	case len(o.Hosts) == 0 && (everywhere || e.BehindTLSProxy):
		return o, errors.New("the console answers only to names that it knows: give --host the name that people will type, such as ebb.example.com")
	case !everywhere:
		o.Hosts = append(o.Hosts, hostOf(e.Listen))
	}
	return o, nil
}

// Link is where a browser finds the console that listens at an address. It signs in, if the token was made for this process.
func (o Opening) Link(listening net.Addr) string {
	_, port, _ := net.SplitHostPort(listening.String()) // it is a TCP address
	link := url.URL{Scheme: "https", Host: net.JoinHostPort(o.Hosts[0], port), Path: "/"}
	switch {
	case !o.Encrypted:
		link.Scheme = "http"
	case o.Certificate == nil:
		link.Host = strings.TrimSuffix(link.Host, ":"+port) // the proxy has a port of its own
	}
	if o.TokenInLink {
		link.Path, link.RawQuery = "/sign-in", "token="+o.Token
	}
	return link.String()
}

// hostOf takes the port off, since a tunnel or a proxy may have another.
func hostOf(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	return strings.TrimSuffix(strings.ToLower(strings.Trim(address, "[]")), ".")
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// knowsHost keeps out a page elsewhere whose name has been pointed at this machine.
func (a Access) knowsHost(header string) bool {
	host := hostOf(header)
	return isLoopback(host) || slices.Contains(a.Hosts, host)
}

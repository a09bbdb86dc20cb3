import { BlockList, isIP } from "node:net";
import querystring from "node:querystring";
import type { AxiosProxyConfig } from "axios";
import { ProviderError } from "../errors.js";

const variable = (name: string) => (process.env[name] || process.env[name.toUpperCase()])?.trim();
const withoutBrackets = (host: string) => host.replace(/^\[|\]$/g, "");
const familyOf = (address: string) => (isIP(address) === 6 ? "ipv6" : "ipv4");
const isLoopback = (host: string) => /^(localhost|127(\.\d+){3}|::1|0\.0\.0\.0)$/.test(host);

function isInRange(host: string, address: string, bits?: string): boolean {
  const longest = isIP(address) === 6 ? 128 : 32;
  const prefix = Number(bits ?? longest);
  if (!isIP(host) || prefix > longest) return false;
  const range = new BlockList();
  range.addSubnet(address, prefix, familyOf(address));
  return range.check(host, familyOf(host));
}

/** As curl reads an entry of no_proxy: `*`, a domain with its subdomains, an address or a range. A port narrows it. */
function isExempt(url: URL, entry: string): boolean {
  const [, listed = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (port && port !== (url.port || (url.protocol === "https:" ? "443" : "80"))) return false;
  const [, name = "", bits] = /^\*?\.?(.*?)\.?(?:\/(\d+))?$/.exec(listed.replace(/[[\]]/g, "")) ?? [];
  const host = withoutBrackets(url.hostname).replace(/\.$/, "");
  if (listed === "*" || (isLoopback(host) && isLoopback(name))) return true;
  return isIP(name) ? isInRange(host, name, bits) : `.${host}`.endsWith(`.${name}`);
}

/**
 * The proxy that the environment names for a URL. Left to axios, a password would stay percent-encoded, and a SOCKS
 * proxy would be sent the request in HTTP.
 */
export function proxyFor(url: string): AxiosProxyConfig | false {
  const setting = variable(/^https:/i.test(url) ? "https_proxy" : "http_proxy") || variable("all_proxy");
  if (!setting) return false;
  const target = new URL(url);
  const exemptions = variable("no_proxy")
    ?.toLowerCase()
    .match(/[^\s,]+/g);
  if (exemptions?.some((entry) => isExempt(target, entry))) return false;

  const address = setting.includes("://") ? setting : `http://${setting}`;
  if (!URL.canParse(address)) throw new ProviderError("unavailable", { billed: "no", code: "PROXY_URL_INVALID" });
  const { protocol, hostname, port, username, password } = new URL(address);
  const host = withoutBrackets(hostname);
  if (protocol !== "http:" && protocol !== "https:") {
    const code = `PROXY_UNSUPPORTED:${protocol}${host}${port && `:${port}`}`.slice(0, 64);
    throw new ProviderError("unavailable", { billed: "no", code });
  }
  const auth = { username: querystring.unescape(username), password: querystring.unescape(password) };
  return {
    protocol,
    host,
    port: Number(port || (protocol === "https:" ? 443 : 80)),
    auth: username || password ? auth : undefined,
  };
}

/** What a reload keeps. Each tab and each address has its own, and a browser that allows no storage keeps nothing. */

export function recall(name: string): unknown {
  try {
    return JSON.parse(sessionStorage.getItem(name + location.search) ?? "null");
  } catch {
    return null;
  }
}

export function remember(name: string, value: unknown): void {
  try {
    sessionStorage.setItem(name + location.search, JSON.stringify(value));
  } catch {
    // The settings still hold until the page is left.
  }
}

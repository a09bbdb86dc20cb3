/** What can be checked. Banks lock a card after a few checks a day, so a card check is never hedged or shadowed. */
export const PRODUCTS = {
  id_2: { elements: ["name", "idNumber"], isCard: false },
  mobile_2: { elements: ["name", "mobile"], isCard: false },
  mobile_3: { elements: ["name", "idNumber", "mobile"], isCard: false },
  card_2: { elements: ["name", "cardNumber"], isCard: true },
  card_3: { elements: ["name", "cardNumber", "idNumber"], isCard: true },
  card_4: { elements: ["name", "cardNumber", "idNumber", "mobile"], isCard: true },
} as const;

export type Product = keyof typeof PRODUCTS;

export const PRODUCT_NAMES = Object.keys(PRODUCTS) as [Product, ...Product[]];

export const isProduct = (name: unknown): name is Product => typeof name === "string" && Object.hasOwn(PRODUCTS, name);

/** The elements of any product, as an adapter gets them: already cleaned. */
export interface Elements {
  name: string;
  /** 18 characters, with an upper-case X. */
  idNumber?: string;
  /** 11 digits. */
  mobile?: string;
  /** 12 to 19 digits. */
  cardNumber?: string;
}

export type ElementName = keyof Elements;

type ElementOf<P extends Product> = (typeof PRODUCTS)[P]["elements"][number];

/** Exactly the elements of a product, or of one of several. */
export type ProductInput<P extends Product = Product> = P extends Product
  ? { [E in ElementOf<P>]: string } & { [E in Exclude<ElementName, ElementOf<P>>]?: undefined }
  : never;

/** The product that checks these elements. */
export function productOf({ idNumber, mobile, cardNumber }: Partial<Elements>): Product {
  if (cardNumber) return mobile ? "card_4" : idNumber ? "card_3" : "card_2";
  if (mobile) return idNumber ? "mobile_3" : "mobile_2";
  return "id_2";
}
